"""One module for each kind of job. `dispatch` runs any of them."""
