"""What the generated datasets are drawn with."""
