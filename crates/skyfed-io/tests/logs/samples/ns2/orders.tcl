$node_(0) set X_ 0.0
$node_(0) set Y_ 0.0
$ns_ at 2.0 "$node_(0) setdest 130 40 10"
$ns_ at 4.0 "$node_(0) set X_ 9"
$ns_ at 4.0 "$node_(0) set Y_ 9"
$ns_ at 5.0 "$node_(0) setdest 0 0 5"
