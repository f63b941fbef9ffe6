"""Studies: settings by seeds, run on local processes and compared."""
