"""Running the notebooks, and turning them into the book or a report."""
