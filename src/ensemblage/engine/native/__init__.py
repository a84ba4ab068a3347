"""What lies between Python and the machine: compiling, pointers, vector lanes and threads."""
