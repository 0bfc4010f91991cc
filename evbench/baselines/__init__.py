"""One LightningModule per baseline. `cards` describes them without importing torch."""
