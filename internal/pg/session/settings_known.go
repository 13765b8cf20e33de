package session

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"catdb/internal/pg/pgerr"
)

const (
	serverVersion  = "15.0"
	repeatableRead = "repeatable read"
)

type messageLevel string

const (
	noticeLevel  messageLevel = "NOTICE"
	warningLevel messageLevel = "WARNING"
)

var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "notice", "warning", "error"}

type knownSetting struct {
	name  string
	value string
	// parse checks a value and spells it as SHOW does. It is nil for a setting that cannot change.
	parse    func(string) (string, error)
	reported bool
	// perTransaction settings start each transaction from the one named default_….
	perTransaction bool
}

// knownSettings is keyed by lower-case name. A value whose meaning catdb lacks is refused.
var knownSettings = func() map[string]knownSetting {
	byKey := map[string]knownSetting{}
	for _, s := range []knownSetting{
		{name: "application_name", parse: anyText, reported: true},
		{name: "bytea_output", value: "hex", parse: only("hex")},
		{name: "check_function_bodies", value: "on", parse: boolean},
		{name: "client_encoding", value: "UTF8", parse: encoding, reported: true},
		{name: "client_min_messages", value: "notice", parse: only(messageLevels...)},
		{name: "DateStyle", value: "ISO, MDY", parse: dateStyle, reported: true},
		{name: "default_table_access_method", value: "heap", parse: only("heap")},
		{name: "default_tablespace", parse: only("")},
		{name: "default_transaction_isolation", value: "read committed", parse: isolation},
		{name: "default_transaction_read_only", value: "off", parse: boolean, reported: true},
		{name: "default_transaction_deferrable", value: "off", parse: boolean},
		{name: "escape_string_warning", value: "on", parse: boolean},
		{name: "extra_float_digits", value: "1", parse: only("1", "2", "3")},
		{name: "idle_in_transaction_session_timeout", value: "0", parse: only("0")},
		{name: "in_hot_standby", value: "off", reported: true},
		{name: "integer_datetimes", value: "on", reported: true},
		{name: "IntervalStyle", value: "postgres", parse: only("postgres"), reported: true},
		{name: "is_superuser", reported: true},
		{name: "jit", value: "off", parse: boolean},
		{name: "lc_collate", value: "C"},
		{name: "lc_ctype", value: "C.UTF-8"},
		{name: "lc_messages", value: "C", parse: anyText},
		{name: "lock_timeout", value: "0", parse: duration},
		{name: "max_identifier_length", value: "63"},
		{name: "max_index_keys", value: "32"},
		{name: "password_encryption", value: "scram-sha-256", parse: only("scram-sha-256")},
		{name: "role", value: "none", parse: only("none")},
		{name: "row_security", value: "on", parse: boolean},
		{name: "search_path", value: `"$user", public`, parse: identifierList},
		{name: "server_encoding", value: "UTF8", reported: true},
		{name: "server_version", value: serverVersion, reported: true},
		{name: "server_version_num", value: "150000"},
		{name: "session_authorization", reported: true},
		{name: "ssl_renegotiation_limit", value: "0", parse: only("0")}, // Npgsql sends it at login over TLS
		{name: "standard_conforming_strings", value: "on", parse: only("on"), reported: true},
		{name: "statement_timeout", value: "0", parse: duration},
		{name: "synchronous_commit", value: "on", parse: anyText}, // commits are durable whatever it says
		{name: "TimeZone", value: defaultZone, parse: zoneName, reported: true},
		{name: "transaction_deferrable", value: "off", parse: boolean, perTransaction: true},
		{name: "transaction_isolation", value: "read committed", parse: isolation, perTransaction: true},
		{name: "transaction_read_only", value: "off", parse: boolean, perTransaction: true},
		{name: "work_mem", value: "4MB", parse: anyText},
		{name: "xmloption", value: "content", parse: only("content", "document")},
	} {
		byKey[strings.ToLower(s.name)] = s
	}
	return byKey
}()

func anyText(value string) (string, error) { return value, nil }

func only(valid ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		if value = strings.ToLower(value); !slices.Contains(valid, value) {
			return "", fmt.Errorf("catdb supports %s", strings.Join(valid, ", "))
		}
		return value, nil
	}
}

func parseBool(value string) (on, ok bool) {
	switch strings.ToLower(value) {
	case "on", "true", "yes", "t", "y", "1":
		return true, true
	case "off", "false", "no", "f", "n", "0":
		return false, true
	}
	return false, false
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func boolean(value string) (string, error) {
	on, ok := parseBool(value)
	if !ok {
		return "", errors.New("it takes on or off")
	}
	return onOff(on), nil
}

func isolation(value string) (string, error) {
	if strings.EqualFold(value, "serializable") {
		return "", pgerr.Unsupported("the strictest level in catdb is REPEATABLE READ")
	}
	return only("read uncommitted", "read committed", repeatableRead)(value)
}

func encoding(value string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToUpper(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII": // no conversion
		return "SQL_ASCII", nil
	}
	return "", errors.New("catdb supports UTF8; set PGCLIENTENCODING=UTF8")
}

func dateStyle(value string) (string, error) {
	parts, _ := splitIdentifiers(value, ',')
	if parts == nil || slices.ContainsFunc(parts, func(part string) bool { return part != "iso" && part != "mdy" && part != "us" }) {
		return "", errors.New("catdb supports ISO, MDY")
	}
	return "ISO, MDY", nil
}

func identifierList(value string) (string, error) {
	if _, ok := splitIdentifiers(value, ','); !ok {
		return "", errors.New("list syntax is invalid")
	}
	return value, nil
}

var durationUnits = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"ms", time.Millisecond}, {"s", time.Second}}

func parseDuration(value string) (time.Duration, error) {
	if value == "0" {
		return 0, nil
	}
	size := time.Millisecond
	for _, unit := range durationUnits {
		if number, ok := strings.CutSuffix(value, unit.name); ok {
			value, size = number, unit.size
			break
		}
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if longest := 24 * 24 * time.Hour; err != nil || !(count >= 0 && count*float64(size) <= float64(longest)) {
		return 0, errors.New("it takes a time of up to 24 days, in ms, s, min, h or d")
	}
	return time.Duration(count * float64(size)).Round(time.Millisecond), nil
}

// duration spells a time in the largest unit that divides it.
func duration(value string) (string, error) {
	d, err := parseDuration(value)
	if d == 0 {
		return "0", err
	}
	spelt, largest := "", time.Duration(0)
	for _, unit := range durationUnits {
		if d%unit.size == 0 && unit.size > largest {
			spelt, largest = fmt.Sprint(int64(d/unit.size), unit.name), unit.size
		}
	}
	return spelt, nil
}
