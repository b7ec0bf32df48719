"""Other programs' label sets: recognising, converting and importing them."""
