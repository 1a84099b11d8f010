"""What the cells of a column mean: ``profile`` them, ``decide`` on a type, ``convert`` them to it."""
