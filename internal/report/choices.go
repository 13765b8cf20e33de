package report

import (
	"context"
	"fmt"
	"strings"

	"catdb/internal/report/chart"
)

// drawnResponses leaves out the second of two, which only mirrors the first.
func (d design) drawnResponses() []string {
	if len(d.responses) == 2 {
		return d.responses[:1]
	}
	return d.responses
}

func shareOf(response string) string { return "Share of “" + response + "” answers" }

func (s *study) byStimulus(ctx context.Context, p *Part) error {
	responses := s.drawnResponses()
	if s.stimuli > maxPlaces || !s.repeated() || len(responses) > maxDetailed {
		return errUnsuited
	}
	p.say("How often people gave the response to each stimulus, and how often each model does.")
	fits := s.alongside(p, s.rivals)
	if s.stimuli > maxValues {
		fits = firstOf(p, fits, 2, "fits")
	}
	how := profile{cut: cut{panel: s.condition, place: "stimulus"}, x: "Stimulus", title: s.conditionTitle}
	if s.stimuli > maxValues {
		how.x, how.rising = "Stimulus, in order of the best fit's prediction", true
	}
	var panels []chart.Panel
	for _, response := range responses {
		how.counted, how.y = "response = "+literal(response), shareOf(response)
		own, err := s.panels(ctx, p, fits, how)
		if err != nil {
			return err
		}
		for i := range own {
			own[i].Title = s.responseTitle(own[i].Title, response)
		}
		panels = append(panels, own...)
	}
	p.say("%s", basis(heldoutItems).describe(fits))
	p.Chart = profileChart(firstOf(p, panels, 2*maxConditions, "panels"), 2)
	p.Chart.SharedY = len(responses) == 1
	return nil
}

// responseTitle adds the response to a panel's title, where several have panels.
func (d design) responseTitle(title, response string) string {
	if len(d.drawnResponses()) == 1 {
		return title
	}
	return strings.TrimSuffix("Response “"+response+"”, "+title, ", ")
}

func (s *study) conditionTitle(value string) string { return titled(s.conditionsOf(s.best()), value) }

// rightAnswers narrows a cut to the response that is right: by the dataset's labels if they cover the stimuli, and else as the fit knows it.
func (s *study) rightAnswers(ctx context.Context, c cut) (cut, error) {
	c.counted = "correct"
	if s.best().learner() {
		return c, nil
	}
	labels, err := s.byLabel(ctx)
	if labels.sql != "" {
		c.join += " JOIN (SELECT stimulus, category FROM (" + labels.sql + ") AS labels) AS labels USING (stimulus)"
		c.counted = "response = category"
	}
	return c, err
}

func (s *study) choicesBy(column string) func(context.Context, *Part) error {
	return func(ctx context.Context, p *Part) error {
		p.say("People's answers and each model's, pooled at each value.")
		by, err := s.splitBy(ctx, p, column)
		if err != nil {
			return err
		}
		by.panel = onePanel
		fits := firstOf(p, s.rivals, maxDetailed, "fits")
		how := profile{x: column, y: "Proportion correct", rename: by.label, joined: true, title: func(string) string { return "Accuracy" }}
		if how.cut, err = s.rightAnswers(ctx, by.cut); err != nil {
			return err
		}
		panels, err := s.panels(ctx, p, fits, how)
		if err != nil {
			return err
		}
		if panels != nil {
			p.say("Accuracy counts only the stimuli whose category is known, from the dataset's labels or else its exemplars.")
		}
		how.cut, how.y = by.cut, "Share of answers"
		how.panel, how.counted = "response", oneOf("response", firstOf(p, s.drawnResponses(), maxDetailed-1, "responses"))
		how.title = func(response string) string { return fmt.Sprintf("Response “%s”", response) }
		ofResponses, err := s.panels(ctx, p, fits, how)
		p.say("%s", basis(heldoutItems).describe(fits))
		p.Chart = profileChart(append(panels, ofResponses...), 3)
		p.Chart.SharedY = false
		return err
	}
}
