package battery

import "flag"

var long = flag.Bool("long", false, "draw enough samples for the figures in the docs")
