// An example in the manual names this file.
