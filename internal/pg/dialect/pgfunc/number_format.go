package pgfunc

import (
	"math/big"
	"strconv"
	"strings"

	"catdb/internal/pg/pgerr"
)

var (
	numberPatterns      = strings.Fields("FM 9 0 . , D G S MI")
	otherNumberPatterns = strings.Fields("EEEE PL PR RN SG SP TH V L B C")
)

// numberLayout is a template of to_char for numbers.
type numberLayout struct {
	tokens          []token
	whole, fraction string // the 9s and 0s around the point
	trim            bool
	sign            string // S or MI, or empty to put a minus before the digits
	signLast        bool
}

func parseNumberLayout(template string) (l numberLayout, err error) {
	digits := &l.whole
	for template != "" {
		if name, found := cutPattern(template, otherNumberPatterns); found {
			return l, pgerr.Unsupported("the pattern %s of to_char is not supported", name)
		}
		var t token
		if t.name, _ = cutPattern(template, numberPatterns); t.name == "" {
			t.written, template = cutLiteral(template)
		}
		switch template = template[len(t.name):]; t.name {
		case "FM":
			l.trim = true
		case "9", "0":
			*digits += t.name
		case ".", "D":
			digits = &l.fraction
		case "S", "MI":
			l.sign, l.signLast = t.name, l.whole+l.fraction != ""
		}
		l.tokens = append(l.tokens, t)
	}
	return l, nil
}

// digits rounds a number to the layout. sure is how many significant digits a float has, or 0 for an exact number.
func (l numberLayout) digits(number string, sure int) (whole, fraction string, negative bool, err error) {
	value, ok := new(big.Rat).SetString(number)
	if !ok {
		return "", "", false, pgerr.Unsupported("to_char of %s is not supported", number)
	}
	plain := value.FloatString(len(l.fraction))
	if sure > 0 {
		x, _ := strconv.ParseFloat(number, ifElse(sure < sureDigits, 32, 64))
		wholeDigits := len(strings.TrimPrefix(strconv.FormatFloat(x, 'f', 0, 64), "-"))
		plain = strconv.FormatFloat(x, 'f', max(min(len(l.fraction), sure-wholeDigits), 0), 64)
	}
	plain, negative = strings.CutPrefix(plain, "-")
	whole, fraction, _ = strings.Cut(plain, ".")
	if len(whole) > len(l.whole) {
		return strings.Repeat("#", len(l.whole)), strings.Repeat("#", len(l.fraction)), negative, nil
	}
	if whole == "0" && l.fraction != "" {
		whole = ""
	}
	if firstZero := strings.IndexByte(l.whole, '0'); firstZero >= 0 {
		whole = strings.Repeat("0", max(len(l.whole)-firstZero-len(whole), 0)) + whole
	}
	negative = negative && (sure > 0 || strings.Trim(plain, "0.") != "")
	if l.trim {
		fraction = fraction[:max(len(strings.TrimRight(fraction, "0")), min(strings.LastIndexByte(l.fraction, '0')+1, len(fraction)))]
		if whole == "" && fraction == "" && l.whole != "" {
			whole = "0"
		}
	}
	return whole, fraction, negative, nil
}

func formatNumber(number, template string, sure int) (string, error) {
	l, err := parseNumberLayout(template)
	if err != nil {
		return "", err
	}
	whole, fraction, negative, err := l.digits(number, sure)
	if err != nil {
		return "", err
	}
	blank := ifElse(l.trim, "", " ")
	sign := ifElse(negative, "-", map[string]string{"": blank, "MI": blank, "S": "+"}[l.sign])
	anchored := l.sign == "" || l.sign == "S" && !l.signLast
	var out strings.Builder
	padding, rest, started := len(l.whole)-len(whole), whole+fraction, false
	write := func(s string) {
		if !started && anchored {
			out.WriteString(sign)
		}
		started = true
		out.WriteString(s)
	}
	for _, t := range l.tokens {
		isDigit := t.name == "9" || t.name == "0"
		switch {
		case isDigit && padding > 0:
			padding--
			out.WriteString(blank)
		case isDigit && rest != "":
			write(rest[:1])
			rest = rest[1:]
		case t.name == "." || t.name == "D":
			write(".")
		case t.name == "," || t.name == "G":
			out.WriteString(ifElse(started, ",", blank))
		case t.name == l.sign && t.name != "" && !anchored:
			out.WriteString(sign)
		default:
			out.WriteString(t.written)
		}
	}
	return out.String(), nil
}
