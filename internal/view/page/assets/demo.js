// The demo's story, and its buttons. Only a simulated pool has them.
async function press(button) {
  await fetch(`demo/${button}`, { method: "POST" }).catch(() => {}); // the heartbeat tells of a demo that has ended
  await askForHeartbeat();
}

const Story = ({ story }) => html`<aside id="story" aria-label="The demo">
  <p>${story.setting}</p>
  <h4>${story.chapter} of ${story.chapters}: ${story.title}</h4>
  <p role="status">${story.text}</p>
  <p class="choices">
    <button id="play" onClick=${() => press(story.playing ? "pause" : "play")}>${story.playing ? "Pause" : "Play"}</button>
    <button id="step" onClick=${() => press("step")}>One step on</button>
    <button id="replay" onClick=${() => press("replay")}>Replay</button>
    <small>Minute ${story.minute}</small>
  </p>
</aside>`;
