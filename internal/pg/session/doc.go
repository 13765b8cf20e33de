// Package session runs one client's statements. It keeps that client's
// transaction, prepared statements, cursors, settings and role, sends queries
// through the dialect, and calls catdb's table functions on the way.
//
// It knows nothing of the wire format, which is behind [Client], or of models,
// which are behind [Function].
package session
