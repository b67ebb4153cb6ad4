"""The JSON shapes that the API and the export answer with. Each is built from the product's own types."""
