package wire

import (
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/internal/pg/session"
)

// The kinds of object in Describe and Close.
const (
	statementObject = 'S'
	portalObject    = 'P'
)

func (c *conn) dispatch(ctx context.Context, message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Query:
		return c.session.Query(ctx, m.String)
	case *pgproto3.Parse:
		return c.confirm(ctx, c.session.Prepare(ctx, m.Name, m.Query, m.ParameterOIDs), &pgproto3.ParseComplete{})
	case *pgproto3.Bind:
		return c.confirm(ctx, c.bind(ctx, m), &pgproto3.BindComplete{})
	case *pgproto3.Describe:
		return c.describe(ctx, m)
	case *pgproto3.Execute:
		return c.execute(ctx, m)
	case *pgproto3.Close:
		return c.closeObject(m)
	case *pgproto3.Sync:
		return c.session.Sync(ctx)
	case *pgproto3.Flush:
		return c.out.flush()
	case *pgproto3.FunctionCall:
		return pgerr.Unsupported("function calls outside SQL are not supported")
	}
	c.end(violation("unexpected password message"))
	return nil
}

func violation(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerrcode.ProtocolViolation, format, args...)
}

// confirm reports a step that prepares for Execute. A cancel that the step was
// too quick to notice still counts, or the statement would run on.
func (c *conn) confirm(ctx context.Context, err error, done pgproto3.BackendMessage) error {
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		c.out.send(done)
	}
	return err
}

func (c *conn) bind(ctx context.Context, m *pgproto3.Bind) error {
	statement, err := c.session.Statement(ctx, m.PreparedStatement)
	if err != nil {
		return err
	}
	if len(m.Parameters) != len(statement.Params) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d", len(m.Parameters), m.PreparedStatement, len(statement.Params))
	}
	if err := checkFormats(m.ParameterFormatCodes, len(m.Parameters), "parameters"); err != nil {
		return err
	}
	if statement.Columns != nil {
		if err := checkFormats(m.ResultFormatCodes, len(statement.Columns), "result columns"); err != nil {
			return err
		}
	}
	args, err := c.decodeParameters(m, statement.Params)
	if err != nil {
		return err
	}
	return c.session.Bind(ctx, m.DestinationPortal, m.PreparedStatement, args, m.ResultFormatCodes)
}

func (c *conn) decodeParameters(m *pgproto3.Bind, types []pgtypes.Type) (args []engine.Value, err error) {
	args = make([]engine.Value, len(types))
	zone := c.session.Location()
	for i, t := range types {
		decoder := codec.NewDecoder(t, formatOf(m.ParameterFormatCodes, i), zone)
		if args[i], err = decoder.Value(m.Parameters[i]); err != nil {
			located := pgerr.From(err, pgerrcode.InternalError)
			located.Detail = fmt.Sprintf("Parameter $%d.", i+1)
			return nil, located
		}
	}
	return args, nil
}

func checkFormats(formats []int16, count int, what string) error {
	if len(formats) > 1 && len(formats) != count {
		return violation("bind message has %d formats for %d %s", len(formats), count, what)
	}
	for _, format := range formats {
		if codec.Format(format) != codec.Text && codec.Format(format) != codec.Binary {
			return pgerr.Invalid("unsupported format code: %d", format)
		}
	}
	return nil
}

// formatOf reads Bind's lists, in which no entry means text and one entry stands for all.
func formatOf(formats []int16, i int) codec.Format {
	if len(formats) == 0 {
		return codec.Text
	}
	return codec.Format(formats[min(i, len(formats)-1)])
}

func (c *conn) describe(ctx context.Context, m *pgproto3.Describe) error {
	switch m.ObjectType {
	case statementObject:
		statement, err := c.session.Statement(ctx, m.Name)
		if err != nil {
			return err
		}
		if len(statement.Params) > math.MaxUint16 {
			return pgerr.New(pgerrcode.ProgramLimitExceeded, "a statement can have at most %d parameters", math.MaxUint16)
		}
		oids := make([]uint32, len(statement.Params))
		for i, t := range statement.Params {
			oids[i] = t.OID
		}
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		return c.describeRows(statement.Columns, nil)
	case portalObject:
		columns, formats, err := c.session.Portal(m.Name)
		if err != nil {
			return err
		}
		return c.describeRows(columns, formats)
	}
	return violation("invalid DESCRIBE message subtype %d", m.ObjectType)
}

func (c *conn) describeRows(columns []session.Column, formats []int16) error {
	if columns == nil {
		c.out.send(&pgproto3.NoData{})
		return nil
	}
	if err := checkWidth(columns); err != nil {
		return err
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: column.Type.OID, DataTypeSize: column.Type.Info().Length,
			TypeModifier: column.Type.Mod, Format: int16(formatOf(formats, i)),
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: fields})
	return nil
}

func (c *conn) execute(ctx context.Context, m *pgproto3.Execute) error {
	suspended, err := c.session.Execute(ctx, m.Portal, max(int(int32(m.MaxRows)), 0))
	if err == nil && suspended {
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}

func (c *conn) closeObject(m *pgproto3.Close) error {
	switch m.ObjectType {
	case statementObject:
		c.session.CloseStatement(m.Name)
	case portalObject:
		c.session.ClosePortal(m.Name)
	default:
		return violation("invalid CLOSE message subtype %d", m.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}
