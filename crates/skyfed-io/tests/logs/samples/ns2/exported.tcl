$node_(4) set X_ 5
$node_(4) set Y_ 0
$ns_ at 3.0 "$node_(4) setdest 5 0 0.00"
$ns_ at 4.0 "$node_(4) setdest 7 0 2.00"
$ns_ at 5.0 "$node_(4) setdest 11 0 4.00"
