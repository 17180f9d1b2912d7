package test

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each view")

type browser struct {
	t   testing.TB
	ctx context.Context //nolint:containedctx // it is the browser's handle
}

func newBrowser(t testing.TB) browser {
	t.Helper()
	needs(t, "chromium")
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath("chromium"))),
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	t.Cleanup(func() { cancel(); closeTab(); stop() })
	b := browser{t, ctx}
	chromedp.ListenTarget(ctx, func(event any) {
		if thrown, is := event.(*runtime.EventExceptionThrown); is {
			t.Errorf("the page's script failed: %v", thrown.ExceptionDetails)
		}
	})
	b.wide()
	return b
}

func (b browser) do(actions ...chromedp.Action) {
	b.t.Helper()
	if err := chromedp.Run(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) value(script string) (text string) {
	b.t.Helper()
	b.do(chromedp.Evaluate("String("+script+")", &text))
	return text
}

// expect waits until a script's value has some text in it.
func (b browser) expect(script, wanted string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got := b.value(script)
		if strings.Contains(got, wanted) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %.1500q, without %q", script, got, wanted)
		}
	}
}

func textOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join("\n")`, selector)
}

// shows waits until the elements of a selector have each of some texts.
func (b browser) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.expect(textOf(selector), text)
	}
}

func (b browser) counts(selector string, count int) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`"=" + document.querySelectorAll(%q).length + "."`, selector), fmt.Sprint("=", count, "."))
}

// press uses the keyboard, as everything on the page must allow.
func (b browser) press(selector string) {
	b.t.Helper()
	b.do(chromedp.Focus(selector, chromedp.ByQuery), chromedp.KeyEvent(kb.Enter))
}

func (b browser) visit(kind, name string) {
	b.t.Helper()
	b.value(fmt.Sprintf("location.hash = %q", url.Values{kind: {name}}.Encode()))
}

// search leaves the results open. Unlike a keyboard, the driver types the slash even though the page has taken the key.
func (b browser) search(text string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(text))
	b.expect(`document.querySelector("#search").value`, text)
}

func (b browser) look(width int64, scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	b.do(chromedp.EmulateViewport(width, 800), emulation.SetEmulatedMedia().WithFeatures(features))
}

func (b browser) wide() { b.look(1280, "light") }

func (b browser) narrowAndDark() { b.look(390, "dark") }

// clipped lists what is wider than its box. Only a table of figures may scroll, and a chart is resized a frame later.
const clipped = `"[" + [document.documentElement,
	...document.querySelectorAll("main *:not(.scroll, .scroll *, figure *)")]
	.filter((e) => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1).map((e) => e.outerHTML.slice(0, 60)) + "]"`

// fits checks the present view at both widths and in both colour schemes.
func (b browser) fits(view string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		for _, scheme := range [][2]string{{"dark", "rgb(18, 23, 28)"}, {"light", "rgb(255, 255, 255)"}} {
			b.look(width, scheme[0])
			b.expect(`getComputedStyle(document.body).backgroundColor`, scheme[1])
			b.expect(clipped, "[]")
			b.picture(fmt.Sprintf("%s-%d-%s", view, width, scheme[0]))
		}
	}
}

func (b browser) picture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		var png []byte
		b.do(chromedp.Sleep(300*time.Millisecond), chromedp.FullScreenshot(&png, 100))
		write(b.t, filepath.Join(*screenshots, name+".png"), string(png))
	}
}
