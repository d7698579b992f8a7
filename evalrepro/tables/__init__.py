"""Tables: figures as a reader meets them, checked against their runs, their caption and their own arithmetic."""
