"""A package, so that its tests share their servers, and these end with the last of them."""
