package tests

import "flag"

var long = flag.Bool("long", false, "also run what takes too long for every change")
