package session

import (
	"slices"
	"strconv"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

type argument struct {
	text    string
	integer int64
	number  float64
	flag    bool
	texts   []string
	numbers []float64
}

// match pairs arguments with parameters.
func (f *Function) match(args []*pg.Node) (given []Param, values []*pg.Node, err error) {
	names := make([]string, len(f.Params))
	for i, param := range f.Params {
		names[i] = param.Name
	}
	byName := false
	for position, arg := range args {
		switch named := arg.GetNamedArgExpr(); {
		case named != nil:
			byName, arg = true, named.Arg
			if position = slices.Index(names, dialect.ArgumentName(named)); position < 0 {
				return nil, nil, pgerr.New(pgerrcode.UndefinedFunction, "%s: %v", f.Name, phrase.Unknown("argument", named.Name, names))
			}
		case byName:
			return nil, nil, pgerr.New(pgerrcode.SyntaxError, "positional argument cannot follow named argument").WithHint("Name an argument with =>, as in seed => 1.")
		case position >= len(names):
			return nil, nil, pgerr.New(pgerrcode.UndefinedFunction, "too many arguments: %s takes %s", f.Name, phrase.First(names, len(names)))
		}
		param := f.Params[position]
		if slices.Contains(given, param) {
			return nil, nil, pgerr.New(pgerrcode.SyntaxError, "argument name %q used more than once", param.Name)
		}
		if literal := arg.GetAConst().GetFval(); literal != nil && param.Kind == IntArg {
			if x, _ := strconv.ParseFloat(literal.Fval, 64); x != float64(int64(x)) {
				return nil, nil, pgerr.Invalid("%s must be a whole number, not %s", param.Name, literal.Fval)
			}
		}
		given, values = append(given, param), append(values, arg)
	}
	return given, values, nil
}

// constantOf reads a literal that needs no cast, which saves a query.
func constantOf(node *pg.Node, kind ArgKind) (arg argument, ok bool) {
	switch constant := node.GetAConst(); kind {
	case TextArg:
		return argument{text: constant.GetSval().GetSval()}, constant.GetSval() != nil
	case IntArg:
		return argument{integer: int64(constant.GetIval().GetIval())}, constant.GetIval() != nil
	case BoolArg:
		return argument{flag: constant.GetBoolval().GetBoolval()}, constant.GetBoolval() != nil
	case TextsArg:
		for _, element := range node.GetAArrayExpr().GetElements() {
			text, ok := constantOf(element, TextArg)
			if !ok {
				return arg, false
			}
			arg.texts = append(arg.texts, text.text)
		}
	}
	return arg, arg.texts != nil
}

func (c *Call) read(given []Param, row engine.Row) error {
	for i, param := range given {
		if row.IsNull(i) {
			continue
		}
		var arg argument
		switch param.Kind {
		case TextArg:
			arg.text = row.Text(i)
		case IntArg:
			arg.integer = row.Int(i)
		case FloatArg:
			arg.number = row.Float(i)
		case BoolArg:
			arg.flag = row.Bool(i)
		case TextsArg, FloatsArg:
			list := row.Chunk.Vector(i)
			offset, length := list.List(row.Index)
			for at := offset; at < offset+length; at++ {
				switch items := list.Child(); {
				case items.IsNull(at) || items.Type.ID == engine.List:
					return pgerr.Invalid("%s must be a flat array with no NULL", param.Name)
				case param.Kind == TextsArg:
					arg.texts = append(arg.texts, items.Text(at))
				default:
					arg.numbers = append(arg.numbers, items.Float(at))
				}
			}
		}
		c.args[param.Name] = arg
	}
	return nil
}
