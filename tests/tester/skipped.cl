/*!
[config]
require_device_extensions: cl_khr_fp64 cl_made_up
!*/
