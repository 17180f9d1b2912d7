// What each entry of the browser's history showed, so that Back finds it as it was left.
history.scrollRestoration = "manual";
const visits = new Map();

function visitNow() {
  if (!visits.has(history.state)) {
    history.replaceState(`${performance.timeOrigin} ${visits.size}`, "");
    visits.set(history.state, { scroll: 0, limits: new Map() });
  }
  return visits.get(history.state);
}

let visit = visitNow();

// usePlace returns the view that the address names. It goes to the reader's place there once all of it has come.
function usePlace() {
  const [place, setPlace] = useState(placeOf(location.hash));
  const arrival = useRef({ needsFocus: false, needsScroll: false });
  useLayoutEffect(() => {
    addEventListener("hashchange", async () => {
      visit.scroll = scrollY;
      // The new view's data is the daemon's latest, so the rest of the page must be that too.
      if (connection.frozen) await askForHeartbeat();
      visit = visitNow();
      arrival.current = { needsFocus: true, needsScroll: true };
      setPlace(placeOf(location.hash));
    });
  }, []);
  useLayoutEffect(() => {
    const heading = document.querySelector("main h2");
    document.title = `${heading.textContent} - condor-balancer`;
    if (arrival.current.needsFocus) heading.focus({ preventScroll: true });
    if (arrival.current.needsScroll) scrollTo(0, visit.scroll);
    arrival.current = { needsFocus: false, needsScroll: arrival.current.needsScroll && visit.scroll > 0 && isLoading() };
  });
  return place;
}
