/*!
[config]
[test]
arg_in: 0 buffer int[3] 1 2
!*/
