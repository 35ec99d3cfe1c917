"""Score functions (kernels, linear designs and trees), and how they are estimated."""
