"""One module for each spacecraft, or pair of twins. Every `Spacecraft` in them is found."""
