package tests

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"catdb/internal/report"
	"catdb/internal/testenv"
)

// inspector shows each page in a frame of each width, since Chromium's own window cannot be as narrow as a phone.
const inspector = `<!DOCTYPE html><meta charset="utf-8"><pre id="found"></pre><script>
const say = text => document.getElementById("found").textContent += text + "\n";
const apart = (a, b, slack) => a.right - slack <= b.left || b.right - slack <= a.left || a.bottom - slack <= b.top || b.bottom - slack <= a.top;
function inspect(name, width, frame) {
  const page = frame.contentDocument, fault = text => say(name + " at " + width + ": " + text);
  if (page.documentElement.scrollWidth > width) fault("the page is " + page.documentElement.scrollWidth + " wide");
  for (const link of page.querySelectorAll("a[download]")) if (!link.href.startsWith("blob:")) fault("no file behind " + link.download);
  for (const link of page.querySelectorAll("nav a")) if (!page.getElementById(decodeURIComponent(link.hash.slice(1)))) fault("no part " + link.hash);
  for (const picture of page.images) if (!picture.naturalWidth) fault("a broken picture");
  for (const figure of page.querySelectorAll("figure")) {
    const shown = [...figure.querySelectorAll("svg")].filter(svg => svg.getBoundingClientRect().width > 0);
    if (shown.length != 1) { fault(shown.length + " drawings in a figure"); continue; }
    const box = shown[0].getBoundingClientRect(), title = shown[0].querySelector("title").textContent;
    const scale = box.width / shown[0].viewBox.baseVal.width;
    if (scale < 1.3) fault(title + " is too small to read");
    const texts = [...shown[0].querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
    for (const shape of shown[0].querySelectorAll("g > *")) {
      const own = shape.getBoundingClientRect();
      if (own.left < box.left - 1 || own.right > box.right + 1 || own.top < box.top - 1 || own.bottom > box.bottom + 1) fault(title + " cuts off " + shape.outerHTML.slice(0, 150));
    }
    // A line of text is taller than its letters.
    texts.forEach(([text, own], i) => texts.slice(0, i).forEach(([other, its]) => apart(own, its, 1.5 * scale) || fault(title + " writes " + text + " over " + other)));
  }
  say("inspected");
}
for (const name of [%s]) for (const width of [1200, 400]) {
  const frame = Object.assign(document.createElement("iframe"), {src: name, width, height: 20000, onload: () => inspect(name, width, frame)});
  document.body.append(frame);
}
</script>`

// faultyPage shows that the inspector has eyes.
const faultyPage = `<!DOCTYPE html><p style="width: 600px">wide</p><script>undefinedFunction()</script>
<figure><svg width="300" viewBox="0 0 100 40"><title>it</title><g><text y="20">one</text><text y="20">two</text><text x="90" y="35">out</text></g></svg></figure>`

// inspectInChromium fails for overflow, overlapping text and errors in any of the pages.
func inspectInChromium(t *testing.T, pages map[string]string) {
	t.Helper()
	folder := t.TempDir()
	pages["faulty"] = faultyPage
	var names []string
	for name, page := range pages {
		names = append(names, `"`+name+`.html"`)
		if err := os.WriteFile(filepath.Join(folder, name+".html"), []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	index := filepath.Join(folder, "inspector.html")
	if err := os.WriteFile(index, fmt.Appendf(nil, inspector, strings.Join(names, ", ")), 0o600); err != nil {
		t.Fatal(err)
	}
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + filepath.Join(folder, "profile"), "--allow-file-access-from-files", "--enable-logging=stderr", "--dump-dom", "file://" + index,
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log strings.Builder
	browser := exec.CommandContext(ctx, testenv.Program(t, "chromium"), arguments...)
	browser.Stderr = &log
	dom, err := browser.Output()
	found := regexp.MustCompile(`(?s)<pre id="found">(.*?)</pre>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v\n%s", err, &log)
	}
	findings := html.UnescapeString(string(found[1])) + strings.Join(regexp.MustCompile(`.*:CONSOLE.*\n`).FindAllString(log.String(), -1), "")
	for _, planted := range []string{"faulty.html at 400: the page is 608 wide", "writes two over one", "cuts off", "undefinedFunction"} {
		if !strings.Contains(findings, planted) {
			t.Errorf("the browser missed %q", planted)
		}
	}
	if got := regexp.MustCompile(`.*faulty\.html.*\n`).ReplaceAllString(findings, ""); got != strings.Repeat("inspected\n", 2*len(pages)) {
		t.Errorf("the browser found:\n%.6000s", got)
	}
}

func TestReportInABrowser(t *testing.T) {
	testenv.Program(t, "chromium")
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportPeople+"; "+reportLists+"; "+reportTimes+"; "+reportLearning+"; "+reportRatings+"; "+reportPictures)
	mustExec(t, conn, "CREATE TABLE images AS SELECT stimulus, $1::bytea AS image FROM labels", greyPicture(t))
	long := strings.Repeat("a_name_that_goes_on_", 8)
	mustExec(t, conn, "SELECT * FROM fit($1, model => 'exemplar', dataset => 'grid', group_by => 'participant', intervals => false)", long)
	pages := map[string]string{}
	for dataset, by := range map[string][]string{"grid": {"block"}, "lists": {"block", "participant", "trial"}, "timed": nil, "learning": nil, "rated": {"delay"}, "pictures": nil} {
		pages[dataset] = buildReport(t, conn, report.Request{Dataset: dataset, By: by}).page
	}
	inspectInChromium(t, pages)
}

func TestReportsOfRealStudiesInABrowser(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	const dots = "x1, y1, x2, y2, x3, y3, x4, y4, x5, y5, x6, y6, x7, y7, x8, y8, x9, y9"
	s := startServer(t)
	for _, command := range []string{
		"demo --no-serve", "load nosofsky1989 nosofsky1989/", "load kruschke kruschke/", "load colors colors/", "load shepard shepard/",
		"load dots table dots/raw_trials.csv --as raw", "load cifar10h judgments cifar10h/judgments.csv", "load cifar10h labels cifar10h/labels.csv",
		"load cifar10h images cifar10h/images.npz", "load cifar10h features cifar10h/resnet56.npy",
	} {
		loadReference(t, s, command)
	}
	conn := s.connect(t)
	mustExec(t, conn, `CREATE VIEW dots.patterns AS SELECT *, concat_ws(' ', `+dots+`) AS stimulus FROM dots.raw;
		CREATE VIEW dots.features AS SELECT subject, stimulus, `+dots+` FROM dots.patterns;
		CREATE VIEW dots.exemplars AS SELECT subject, stimulus, category FROM dots.patterns WHERE phase = 1;
		CREATE VIEW dots.judgments AS SELECT subject, stimulus, response, pattern_type FROM dots.patterns WHERE phase = 2`)
	pages := map[string]string{"demo": buildReport(t, conn, report.Request{Dataset: "demo_simulated"}).page}
	for _, study := range []struct {
		dataset, arguments string
		models, by         []string
	}{
		{"nosofsky1989", "group_by => 'condition'", []string{"gcm", "prototype"}, nil},
		{"kruschke", "population => 'participant'", []string{"gcm", "prototype"}, nil},
		{"dots", `group_by => 'subject', params => '{"attention": "equal", "bias": "equal"}'`, []string{"gcm", "prototype"}, []string{"pattern_type"}},
		{"colors", "folds => 5, starts => 1, intervals => false", []string{"gcm_recognition"}, []string{"participant", "rt_s"}},
		{"shepard", "sequence_by => 'participant,condition', starts => 1, intervals => false", []string{"alcove"}, []string{"problem"}},
		{"cifar10h", "folds => 5, intervals => false", []string{"classic_prototype", "linear_prototype"}, nil},
	} {
		for _, model := range study.models {
			mustExec(t, conn, "SELECT * FROM fit($1 || ' ' || $2, model => $2, dataset => $1, "+study.arguments+")", study.dataset, model)
		}
		r := buildReport(t, conn, report.Request{Dataset: study.dataset, By: study.by})
		r.lacksOnly(nil)
		pages[study.dataset] = r.page
	}
	inspectInChromium(t, pages)
}
