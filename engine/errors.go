package engine

import (
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog/log"

	"catdb/internal/pg/pgerr"
)

// An error crosses DuckDB as text in this form. Stored views may hold it, so it
// is part of the file format.
const (
	codeMark   = "SQLSTATE "
	detailMark = "\nDETAIL: "
	hintMark   = "\nHINT: "
)

// ErrorText returns the argument for DuckDB's error() that raises a SQLSTATE.
func ErrorText(code, message string) string { return codeMark + code + ": " + message }

var errNotText = pgerr.New(pgerrcode.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)

func isText(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// guard runs a callback for DuckDB and returns the text of its error. A panic
// that reached DuckDB's stack would end the process.
func guard(callback func() error) (failure string) {
	defer spare()()
	defer func() {
		if cause := recover(); cause == errOutOfMemory {
			failure = ErrorText(errOutOfMemory.Code, errOutOfMemory.Message) + hintMark + memoryHint
		} else if cause != nil {
			log.Error().Str("cause", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("panic in a function")
			failure = ErrorText(pgerrcode.InternalError, fmt.Sprint("internal error: ", cause))
		}
	}()
	err := callback()
	if err == nil {
		return ""
	}
	e := pgerr.From(err, pgerrcode.InvalidParameterValue)
	return strings.ToValidUTF8(ErrorText(e.Code, e.Message)+detailMark+e.Detail+hintMark+e.Hint, "?")
}

// classes gives SQLSTATEs to DuckDB's messages, which open with "Class Error: ".
// The first rule whose phrase is in the message wins. A * in a phrase stands for any text.
var classes = map[string][]struct{ phrase, code string }{
	"Catalog": {
		{"write-write conflict", pgerrcode.SerializationFailure},
		{"Column with name", pgerrcode.DuplicateColumn},
		{"Schema with name * already exists", pgerrcode.DuplicateSchema},
		{"Schema with name", pgerrcode.InvalidSchemaName},
		{"already exists", pgerrcode.DuplicateTable},
		{"Function with name", pgerrcode.UndefinedFunction},
		{"Type with name", pgerrcode.UndefinedObject},
		{"Index with name", pgerrcode.UndefinedObject},
		{"is of type", pgerrcode.WrongObjectType},
		{"does not exist", pgerrcode.UndefinedTable},
		{"main key table", pgerrcode.DependentObjectsStillExist},
		{"", pgerrcode.InvalidObjectDefinition},
	},
	"Binder": {
		{"No function matches", pgerrcode.UndefinedFunction},
		{"Could not choose a best candidate", pgerrcode.AmbiguousFunction},
		{"Referenced column", pgerrcode.UndefinedColumn},
		{"not have a column", pgerrcode.UndefinedColumn},
		{"Referenced table", pgerrcode.UndefinedTable},
		{"Ambiguous reference", pgerrcode.AmbiguousColumn},
		{"UNNEST", pgerrcode.FeatureNotSupported},
		{"argument in function \"quantile", pgerrcode.FeatureNotSupported},
		{"can only take parameters in the range", pgerrcode.NumericValueOutOfRange},
		{"LIMIT/OFFSET cannot be negative", pgerrcode.InvalidRowCountInLimitClause},
		{"GROUP BY", pgerrcode.GroupingError},
		{"aggregate", pgerrcode.GroupingError},
		{"window function", pgerrcode.WindowingError},
		{"Cannot compare", pgerrcode.UndefinedFunction},
		{"Cannot mix", pgerrcode.DatatypeMismatch},
		{"Schema with name", pgerrcode.InvalidSchemaName},
		{"not supported", pgerrcode.FeatureNotSupported},
		{"", pgerrcode.SyntaxErrorOrAccessRuleViolation},
	},
	"Constraint": {
		{"NOT NULL", pgerrcode.NotNullViolation},
		{"CHECK", pgerrcode.CheckViolation},
		{"foreign key", pgerrcode.ForeignKeyViolation},
		{"", pgerrcode.UniqueViolation},
	},
	"Conversion": {
		{"out of range for the destination", pgerrcode.NumericValueOutOfRange},
		{"Casting value", pgerrcode.NumericValueOutOfRange},
		{"Could not cast value", pgerrcode.NumericValueOutOfRange},
		{"field value out of range", pgerrcode.DatetimeFieldOverflow},
		{"Could not convert string * to DECIMAL", pgerrcode.NumericValueOutOfRange},
		{"Date out of range", pgerrcode.DatetimeFieldOverflow},
		{"Time out of range", pgerrcode.DatetimeFieldOverflow},
		{"field format", pgerrcode.InvalidDatetimeFormat},
		{"Unimplemented type for cast", pgerrcode.CannotCoerce},
		{"", pgerrcode.InvalidTextRepresentation},
	},
	"TransactionContext": {
		{"Cannot CHECKPOINT", pgerrcode.ObjectInUse},
		{"constraint violat", pgerrcode.UniqueViolation},
		{"is aborted", pgerrcode.InFailedSQLTransaction},
		{"onflict", pgerrcode.SerializationFailure},
		{"has been altered", pgerrcode.SerializationFailure},
		{"but another transaction has", pgerrcode.SerializationFailure},
		{"because the underlying table", pgerrcode.SerializationFailure},
		{"", pgerrcode.InvalidTransactionState},
	},
	"IO": {
		{"Could not set lock", pgerrcode.ObjectInUse},
		{"", pgerrcode.IOError},
	},
	"Invalid Input": {
		{"More than one row returned", pgerrcode.CardinalityViolation},
		{"ivision by zero", pgerrcode.DivisionByZero},
		{"", pgerrcode.InvalidParameterValue},
	},
	"Out of Range":    {{"ivision by zero", pgerrcode.DivisionByZero}, {"", pgerrcode.NumericValueOutOfRange}},
	"Parser":          {{"Max expression depth", pgerrcode.StatementTooComplex}, {"more than one primary key", pgerrcode.InvalidTableDefinition}, {"", pgerrcode.SyntaxError}},
	"Syntax":          {{"Like pattern", pgerrcode.InvalidEscapeSequence}, {"", pgerrcode.SyntaxError}},
	"Divide by Zero":  {{"", pgerrcode.DivisionByZero}},
	"Mismatch Type":   {{"", pgerrcode.DatatypeMismatch}},
	"Not implemented": {{"", pgerrcode.FeatureNotSupported}},
	"Out of Memory":   {{"", pgerrcode.OutOfMemory}},
	"Permission":      {{"", pgerrcode.InsufficientPrivilege}},
	"Dependency":      {{"", pgerrcode.DependentObjectsStillExist}},
	"Resource In Use": {{"", pgerrcode.ObjectInUse}},
	"INTERRUPT":       {{"", pgerrcode.QueryCanceled}},
}

// translate turns a message of DuckDB's into an error with a SQLSTATE.
func translate(text string) *pgerr.Error {
	class, message, found := strings.Cut(text, " Error: ")
	if !found {
		class, message = "", text
	}
	// The excerpt shows the rewritten query, which the user never wrote.
	message, _, _ = strings.Cut(message, "\n\nLINE ")
	message, _, _ = strings.Cut(message, "\n\nStack Trace:")
	if _, cause, ok := strings.Cut(message, " (Error: "+codeMark); ok && strings.HasPrefix(message, "CHECK constraint") {
		message = codeMark + strings.TrimSuffix(cause, ")")
	}
	if raised, ok := strings.CutPrefix(message, codeMark); ok && len(raised) >= len("00000: ") {
		e := &pgerr.Error{Code: raised[:5]}
		e.Message, e.Hint, _ = strings.Cut(raised[len("00000: "):], hintMark)
		e.Message, e.Detail, _ = strings.Cut(e.Message, detailMark)
		return e
	}
	e := &pgerr.Error{Code: pgerrcode.InternalError}
	e.Message, e.Detail, _ = strings.Cut(message, "\n")
	e.Detail = strings.TrimSpace(e.Detail)
	for _, rule := range classes[class] {
		opening, closing, _ := strings.Cut(rule.phrase, "*")
		if _, rest, found := strings.Cut(e.Message, opening); found && strings.Contains(rest, closing) {
			e.Code = rule.code
			break
		}
	}
	if (class == "IO" || class == "TransactionContext" || class == "FATAL") && noRoom.MatchString(message) {
		e.Code = pgerrcode.DiskFull
	}
	if strings.Contains(e.Message, "std::bad_alloc") {
		return errOutOfMemory
	}
	return advise(e)
}

var noRoom = regexp.MustCompile("No space left|File too large|quota exceeded")

const damageHint = "The file is damaged, as a copy can be that was cut short or made during writes. Restore a backup, or copy it again."

var damaged = regexp.MustCompile("^(Corrupt database file|Could not read enough bytes)")

// advise replaces DuckDB's advice, which names settings and statements that users do not have.
func advise(e *pgerr.Error) *pgerr.Error {
	switch {
	case e.Code == pgerrcode.DivisionByZero:
		e.Message = "division by zero"
	case e.Code == pgerrcode.OutOfMemory:
		e.Message, e.Detail, e.Hint = "out of memory: "+e.Message, "", memoryHint
	case damaged.MatchString(e.Message):
		e.Code, e.Hint = pgerrcode.DataCorrupted, damageHint
	case e.Code == pgerrcode.ObjectInUse && strings.HasPrefix(e.Message, "Cannot CHECKPOINT"):
		e.Message, e.Hint = "cannot checkpoint while other transactions are open", "Commits are safe without a checkpoint."
	}
	return e
}

func resultError(result *duckdb.Result) error {
	if text := duckdb.ResultError(result); text != "" {
		return translate(text)
	}
	return nil
}
