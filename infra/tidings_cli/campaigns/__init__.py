"""What `tidings campaign` does on this machine: the dry run, the upload and the output."""
