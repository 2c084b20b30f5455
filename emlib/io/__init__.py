"""Reading and checking the files that users bring."""
