"""Which augmentation is wanted; `transforms` applies it."""

from pydantic import Field

from evbench.core.options import Options, opt_in


class Augment(Options):
    """Drawn anew for each training clip, and the same for all its frames."""

    flip: bool = False  # mirror left and right, half of the time
    shift: float = Field(0.0, ge=0, le=0.5)  # at most this share of each side
    scale: float = Field(0.0, ge=0, le=0.5)  # zoom within 1 ± this
    rotate_deg: float = Field(0.0, ge=0, le=180)  # at most this far either way
    perspective: float = Field(
        0.0, ge=0, lt=0.5
    )  # tilt, so that an edge grows or shrinks by up to this share
    smooth: bool = (
        False  # for pictures: interpolate, and continue the border. Otherwise copy pixels and add 0
    )
    grey: float = Field(0.0, ge=0, le=1)  # for pictures: the chance of losing their colour
    jitter: float = Field(
        0.0, ge=0, lt=1
    )  # for pictures: brightness, contrast and saturation within 1 ± this
    polarity: bool = opt_in(False)  # for events: swap ON and OFF half of the time, as opposite motion does
    time_crop: float = Field(0.0, ge=0, lt=1)  # cut at most this share of the frames, and stretch the rest
    drop: float = Field(0.0, ge=0, lt=1)  # the chance that a pixel of a frame loses its events

    @property
    def moves(self) -> bool:
        return any((self.flip, self.shift, self.scale, self.rotate_deg, self.perspective))
