"""One reader for each format. A reader turns another product's rows into rows of our own data file."""
