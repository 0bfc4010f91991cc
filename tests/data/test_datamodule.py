import pickle

import lightning
import numpy as np
import pytest
import torch

import evbench
from evbench.data.augment import Augment
from evbench.data.transforms import augmented
from evbench.events import read
from evbench.events.video import write_video
from tests.blobs import write_blobs


@pytest.fixture
def root(tmp_path):
    write_blobs(tmp_path)
    return tmp_path


class Linear(lightning.LightningModule):
    def __init__(self, shape):
        super().__init__()
        self.layer = torch.nn.Linear(int(np.prod(shape)), 2)

    def training_step(self, batch):
        x, y = batch
        return torch.nn.functional.cross_entropy(self.layer(x.flatten(1)), y)

    def test_step(self, batch):
        x, y = batch
        self.log("accuracy", (self.layer(x.flatten(1)).argmax(1) == y).float().mean())

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01)


@pytest.mark.filterwarnings("ignore")
def test_it_works_in_anyones_trainer(root):
    module = evbench.data.DataModule(dataset="manifest", root=root, representation="counts", batch_size=4)
    trainer = lightning.Trainer(
        max_epochs=10, logger=False, enable_checkpointing=False, enable_progress_bar=False
    )
    trainer.fit(model := Linear(module.input_shape), module)
    assert trainer.test(model, module, verbose=False) == [{"accuracy": 1.0}]


def test_a_batch_holds_the_representation_as_floats(root):
    module = evbench.data.DataModule("manifest", "counts", root, set={"representation.frames": 3})
    module.prepare_data()
    (batch,) = pickle.loads(pickle.dumps(module)).test_dataloader()  # as ddp_spawn sends it
    first = module.inputs.data.table.iloc[module.fold.test[0]]
    counts = evbench.representations.make("counts", frames=3)(read(first["path"], sensor=(16, 16)))
    np.testing.assert_allclose(batch.inputs["clip"][0], np.log1p(counts.astype(float)), rtol=1e-6)
    assert batch.lengths["clip"].tolist() == [3] * 12
    assert [module.classes[number] for number in batch.target] == ["left", "right"] * 6


def test_each_epoch_has_its_own_order_and_every_sample_once(root):
    def epochs(seed):
        loader = evbench.data.DataModule(
            "manifest", "counts", root, batch_size=5, seed=seed
        ).train_dataloader()
        return [[clip.numpy().tobytes() for clips, _ in loader for clip in clips] for _ in range(2)]

    first, second = epochs(0)
    assert first != second
    assert sorted(first) == sorted(second)
    assert len(set(first)) == 12
    assert epochs(0) == [first, second] != epochs(1)


def test_a_span_in_frames_cuts_events_and_a_separate_video_alike(tmp_path):
    events = np.zeros(100, [(name, np.int64) for name in "txyp"])
    events["t"], events["x"] = 5_000_000 + np.arange(100) * 10_000, np.arange(100) // 10  # x is the frame
    np.save(tmp_path / "a.npy", events)
    write_video(tmp_path / "a.mkv", np.arange(10, dtype=np.uint8).repeat(100).reshape(10, 10, 10, 1), 10)
    rows = [
        f"a.npy,a.mkv,{'ab'[k % 2]},{2 * k},{2 * k + 2},frame,{'test' if k > 3 else 'train'}"
        for k in range(5)
    ]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,video,label,start,end,unit,split", *rows]))

    def last_clip(representation):
        settings = {"sensor": "10x10", "time_unit": "us", "representation.frames": 2}
        ((clips, _),) = evbench.data.DataModule(
            "manifest", representation, tmp_path, set=settings
        ).test_dataloader()
        return clips[0]

    assert (last_clip("rgb")[:, 0, 0, 0] * 255).round().tolist() == [8, 9]
    assert last_clip("counts").sum((1, 2)).argmax(1).tolist() == [8, 9]


def changed(clip, **options):
    return augmented(
        clip.expand(200, *clip.shape).clone(), Augment(**options), torch.Generator().manual_seed(0)
    )


def test_flip_mirrors_about_half_of_the_clips():
    clip = torch.rand(3, 2, 5, 7)
    mirrored = [
        torch.equal(each, clip.flip(-1)) for each in changed(clip, flip=True) if not torch.equal(each, clip)
    ]
    assert all(mirrored)
    assert 70 < len(mirrored) < 130


def test_shift_moves_all_frames_alike_and_no_further_than_asked():
    clip = torch.zeros(2, 1, 20, 40)
    clip[..., 10, 20] = 0.5
    moved = changed(clip, shift=0.1)
    _, _, _, y, x = moved.nonzero().T
    assert (set(y.tolist()), set(x.tolist())) == (set(range(8, 13)), set(range(16, 25)))
    assert torch.equal(moved[:, 0], moved[:, 1])
    assert moved.unique().tolist() == [0, 0.5]


def test_scale_changes_a_square_within_its_bounds():
    clip = torch.zeros(1, 1, 100, 100)
    clip[..., 30:70, 30:70] = 1
    sides = changed(clip, scale=0.25).sum((1, 2, 3, 4)).sqrt()
    assert (sides.min(), sides.max()) == (pytest.approx(30, abs=1), pytest.approx(50, abs=1))


def test_time_crop_keeps_the_order_and_most_of_the_clip():
    frames = changed(torch.arange(20.0).view(20, 1, 1, 1), time_crop=0.5).flatten(1)
    kept = frames[:, -1] - frames[:, 0] + 1
    assert (frames.diff() >= 0).all()
    assert 10 <= kept.min() <= 11
    assert kept.max() == 20


def test_drop_empties_its_share_of_pixels():
    assert changed(torch.ones(2, 1, 10, 10), drop=0.3).mean() == pytest.approx(0.7, abs=0.01)
