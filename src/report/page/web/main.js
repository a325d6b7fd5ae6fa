import {h} from "./dom.js";
import {showLive} from "./live/live_page.js";
import {showProfile} from "./profile/profile_page.js";
import {showComparison} from "./trials/comparison_page.js";
import {showSweep} from "./trials/sweep_page.js";
import {unpack} from "./unpack.js";

async function start() {
    const {model, columns} = await unpack(document);
    if (model.kind === "live")
        showLive(model);
    else if (model.kind === "comparison")
        showComparison(model, columns);
    else if (model.kind === "sweep")
        showSweep(model);
    else
        showProfile(model, columns);
}

start().catch(error => {
    document.body.prepend(h("p", {class: "warning", role: "alert"},
        `This page cannot be shown (${error}). It may have been cut short or edited: make it again. `,
        "It needs a browser from 2023 or later."));
    throw error;
});
