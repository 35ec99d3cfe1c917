channels: [conda-forge, nodefaults]
