"""Time and peak memory of every public call, and how they grow with the rows and the model."""
