"""People in the keys: finding, pairing and drawing them."""
