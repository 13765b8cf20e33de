package schema

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// ParseYesNo reads a recognition response as people write it.
func ParseYesNo(text string) (yes, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "1", "yes", "y", "old":
		return true, true
	case "false", "f", "0", "no", "n", "new":
		return false, true
	}
	return false, false
}

var errStudy = errors.New("not ids split by spaces, nor a JSON or PostgreSQL array of ids")

// ParseStudy reads a study list from text: ids split by spaces, or a JSON or PostgreSQL array.
func ParseStudy(text string) ([]string, error) {
	switch text = strings.TrimSpace(text); {
	case strings.HasPrefix(text, "["):
		return parseJSONStudy(text)
	case strings.HasPrefix(text, "{"):
		return parseArrayStudy(text)
	}
	return strings.Fields(text), nil
}

func parseJSONStudy(text string) ([]string, error) {
	var items []json.RawMessage
	if json.Unmarshal([]byte(text), &items) != nil {
		return nil, errStudy
	}
	ids := make([]string, len(items))
	for i, item := range items {
		switch first := item[0]; {
		case first == '"' && json.Unmarshal(item, &ids[i]) == nil:
		case first == '-' || '0' <= first && first <= '9':
			ids[i] = strings.TrimSuffix(string(item), ".0")
		default:
			return nil, errStudy
		}
	}
	return ids, nil
}

func parseArrayStudy(text string) ([]string, error) {
	var ids []string
	if pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &ids) != nil {
		return nil, errStudy
	}
	return ids, nil
}
