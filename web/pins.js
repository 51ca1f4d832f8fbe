// Puts the pin editor into the Pins node. The text widget stays the only stored state.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { PinEditor } from "./pin_editor.js";

function after(object, method, callback) {
  const original = object[method];
  object[method] = function (...args) {
    const result = original?.apply(this, args);
    callback(...args);
    return result;
  };
}

app.registerExtension({
  name: "Inbetween.Pins",
  nodeCreated(node) {
    if (node.comfyClass !== "InbetweenPins") return;
    const text = node.widgets.find((widget) => widget.name === "pins");
    const editor = new PinEditor({
      read: () => text.value,
      write(value) {
        text.value = value;
        app.extensionManager.workflow?.activeWorkflow?.changeTracker?.checkState();
      },
      address: (file) => api.apiURL(`/view?${new URLSearchParams(file)}`),
    });
    const options = { serialize: false, hideOnZoom: false, getMinHeight: () => 300 };
    node.addDOMWidget("editor", "inbetween-pins", editor.element, options).serialize = false;
    text.options.getMaxHeight = () => 70;
    node.setSize([500, 480]);

    after(text, "callback", () => editor.refresh());
    after(node, "onConfigure", () => editor.refresh());
    after(node, "onExecuted", (output) => editor.show(output?.inbetween_scene?.[0]));
  },
});
