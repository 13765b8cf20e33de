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

// inspectInChromium fails for overflow, overlapping text and errors in any of the pages.
func inspectInChromium(t *testing.T, pages map[string]string) {
	t.Helper()
	folder := t.TempDir()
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
	if got := html.UnescapeString(string(found[1])); got != strings.Repeat("inspected\n", 2*len(pages)) {
		t.Errorf("the browser found:\n%.6000s", got)
	}
	for _, message := range regexp.MustCompile(`.*:CONSOLE.*`).FindAllString(log.String(), 20) {
		t.Error(message)
	}
}

func TestReportInABrowser(t *testing.T) {
	testenv.Program(t, "chromium")
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportPeople+"; "+reportLists+"; "+reportPictures)
	mustExec(t, conn, "CREATE TABLE images AS SELECT stimulus, $1::bytea AS image FROM labels", greyPicture(t))
	long := strings.Repeat("a_name_that_goes_on_", 8)
	mustExec(t, conn, "SELECT * FROM fit($1, model => 'exemplar', dataset => 'grid', group_by => 'participant', intervals => false)", long)
	pages := map[string]string{}
	for dataset, by := range map[string][]string{"grid": {"block"}, "lists": {"block", "participant", "trial"}, "pictures": nil} {
		pages[dataset] = buildReport(t, conn, report.Request{Dataset: dataset, By: by}).page
	}
	inspectInChromium(t, pages)
}
