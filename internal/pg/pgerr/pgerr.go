// Package pgerr holds the one error type that reaches clients.
package pgerr

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/jackc/pgerrcode"
)

// Error is a failure or a notice, with the fields of PostgreSQL's ErrorResponse.
type Error struct {
	Code    string // SQLSTATE, a pgerrcode constant
	Message string
	Detail  string
	Hint    string
	// Position counts characters of the query from 1. Zero is no position.
	Position int32
}

// New returns an error with a formatted message.
func New(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported returns a feature_not_supported error.
func Unsupported(format string, args ...any) *Error {
	return New(pgerrcode.FeatureNotSupported, format, args...)
}

// Invalid returns an invalid_parameter_value error.
func Invalid(format string, args ...any) *Error {
	return New(pgerrcode.InvalidParameterValue, format, args...)
}

func (e *Error) Error() string { return e.Message }

// WithHint returns a copy of e that says what to do about it.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// From gives any error a SQLSTATE. Context added by wrapping stays in the
// message, and an error that has no SQLSTATE gets the fallback.
func From(err error, fallback string) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		wrapped := *known
		wrapped.Message = err.Error()
		return &wrapped
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return &Error{Code: pgerrcode.DiskFull, Message: err.Error()}
	case errors.Is(err, context.Canceled):
		return New(pgerrcode.QueryCanceled, "canceling statement due to user request")
	case errors.Is(err, context.DeadlineExceeded):
		return New(pgerrcode.QueryCanceled, "canceling statement due to statement timeout")
	}
	return &Error{Code: fallback, Message: err.Error()}
}

// HasCode reports whether err carries the SQLSTATE.
func HasCode(err error, code string) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}
