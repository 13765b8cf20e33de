package pgfunc

import "catdb/engine"

func timeScalars() []engine.Scalar { return nil }
