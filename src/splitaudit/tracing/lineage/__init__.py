"""Link the rows and columns of recorded arrays to the arrays that they were derived from."""
