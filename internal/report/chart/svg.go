package chart

import (
	"encoding/xml"
	"fmt"
	"image/color"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// canvas writes SVG. Unlike gonum's own, it states a style once for a run of
// shapes and rounds to a tenth of a point, and its fonts exist on any system.
// The origin is at the top left, so everything is drawn at a negative y.
type canvas struct {
	vg.Canvas // nil: charts neither move nor scale the canvas, and hold no images
	pen
	saved []pen
	body  strings.Builder
	group string // the attributes of the open g element
}

type pen struct {
	color    color.NRGBA
	width    vg.Length
	dashes   []vg.Length
	rotation float64
}

func (c *canvas) SetLineWidth(width vg.Length)                { c.width = width }
func (c *canvas) SetLineDash(dashes []vg.Length, _ vg.Length) { c.dashes = dashes }
func (c *canvas) SetColor(to color.Color)                     { c.color = color.NRGBAModel.Convert(to).(color.NRGBA) }
func (c *canvas) Rotate(radians float64)                      { c.rotation += radians }
func (c *canvas) Push()                                       { c.saved = append(c.saved, c.pen) }
func (c *canvas) Pop()                                        { c.pen, c.saved = c.saved[len(c.saved)-1], c.saved[:len(c.saved)-1] }

func (c *canvas) Stroke(path vg.Path) {
	if c.width <= 0 {
		return
	}
	style := fmt.Sprintf(`fill="none" %s stroke-width="%s"`, c.paint("stroke"), short(c.width))
	if len(c.dashes) == 2 {
		style += fmt.Sprintf(` stroke-dasharray="%s %s"`, short(c.dashes[0]), short(c.dashes[1]))
	}
	c.add(style, shape(path))
}

func (c *canvas) Fill(path vg.Path) { c.add(c.paint("fill"), shape(path)) }

func (c *canvas) FillString(face font.Face, at vg.Point, text string) {
	style := fmt.Sprintf(`%s font-size="%s"`, c.paint("fill"), short(face.Font.Size))
	if c.rotation != 0 {
		style += fmt.Sprintf(` transform="rotate(%.0f)"`, -c.rotation*180/math.Pi)
	}
	// Arial has the widths that the layout assumes. A stand-in for it is squeezed to them.
	var length string
	if text = strings.TrimRight(text, " "); len(text) > 3 {
		length = fmt.Sprintf(` textLength="%s" lengthAdjust="spacingAndGlyphs"`, short(face.Width(text)))
	}
	c.add(style, fmt.Sprintf(`<text x="%s" y="%s"%s>%s</text>`, short(at.X), short(-at.Y), length, escape(text)))
}

func (c *canvas) paint(attribute string) string {
	paint := fmt.Sprintf(`%s="#%02x%02x%02x"`, attribute, c.color.R, c.color.G, c.color.B)
	if c.color.A < 0xff {
		paint += fmt.Sprintf(` %s-opacity="%.2f"`, attribute, float64(c.color.A)/0xff)
	}
	return paint
}

func (c *canvas) add(style, element string) {
	if style != c.group {
		if c.group != "" {
			c.body.WriteString("</g>\n")
		}
		c.group = style
		c.body.WriteString("<g " + style + ">")
	}
	c.body.WriteString(element)
}

// shape takes any arc for a whole circle, which is the only arc that glyphs have.
func shape(path vg.Path) string {
	var steps strings.Builder
	for _, step := range path {
		switch x, y := short(step.Pos.X), short(-step.Pos.Y); step.Type {
		case vg.ArcComp:
			return fmt.Sprintf(`<circle cx="%s" cy="%s" r="%s"/>`, x, y, short(step.Radius))
		case vg.MoveComp:
			steps.WriteString("M" + x + " " + y)
		case vg.LineComp:
			steps.WriteString(" " + x + " " + y)
		case vg.CloseComp:
			steps.WriteString("z")
		}
	}
	return `<path d="` + steps.String() + `"/>`
}

func (c *canvas) document(title string, width, height vg.Length) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]spt" height="%[2]spt" viewBox="0 0 %[1]s %[2]s" `+
		`font-family="Arial, Helvetica, 'Liberation Sans', sans-serif">
<title>%[3]s</title>
<rect width="%[1]s" height="%[2]s" fill="#fff"/>
%[4]s</g>
</svg>
`, short(width), short(height), escape(title), &c.body)
}

func short(length vg.Length) string {
	return strconv.FormatFloat(math.Round(float64(length)*10)/10, 'f', -1, 64)
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}
