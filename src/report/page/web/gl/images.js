// A captured frame's images. Each is runs of pixels that change an earlier one: see base/gl_items.h.
import {h} from "../dom.js";
/** @import {GlCaptured, GlImage} from "./gl_types.js" */

const RUN_UNCHANGED = 0, RUN_REPEATED = 1, KEPT_EVERY = 32, MOST_KEPT_PIXELS = 1 << 26;

export class FrameImages {
    /** @type {Map<number, Uint32Array>} */
    #kept = new Map();

    /**
     * @param {GlCaptured} frame
     * @param {Uint8Array} bytes
     */
    constructor(frame, bytes) {
        this.images = new Map(frame.images.map(image => [image.id, image]));
        this.bytes = bytes;
    }

    /**
     * @param {GlImage} image
     * @param {Uint32Array} pixels
     */
    #applyRuns({offset, size}, pixels) {
        const {bytes} = this, view = new DataView(bytes.buffer, bytes.byteOffset), out = new Uint8Array(pixels.buffer);
        for (let at = offset, x = 0; at < offset + size && x < pixels.length;) {
            let head = 0;
            for (let scale = 1, byte = 128; byte > 127 && at < offset + size; scale *= 128)
                head += ((byte = bytes[at++]) & 127) * scale;
            const kind = head % 4, count = Math.min(Math.floor(head / 4), pixels.length - x);
            if (kind === RUN_REPEATED && at + 4 <= offset + size)
                pixels.fill(view.getUint32(at, true), x, x + count);
            else if (kind !== RUN_UNCHANGED)
                out.set(bytes.subarray(at, Math.min(at + 4 * count, offset + size)), 4 * x);
            at += kind === RUN_UNCHANGED ? 0 : kind === RUN_REPEATED ? 4 : 4 * count;
            x += count;
        }
    }

    /**
     * Some on the way are kept, so that any step of the scrubber is near one.
     * @param {GlImage} wanted
     */
    #pixelsOf(wanted) {
        const chain = [], count = wanted.width * wanted.height;
        /** @type {GlImage | undefined} */
        let image = wanted;
        for (; image && !this.#kept.has(image.id); image = image.base < image.id ? this.images.get(image.base) : undefined)
            chain.push(image);
        const pixels = new Uint32Array(count);
        pixels.set(this.#kept.get(image?.id ?? 0)?.subarray(0, count) ?? []);
        chain.reverse().forEach((each, index) => {
            this.#applyRuns(each, pixels);
            if (index % KEPT_EVERY === KEPT_EVERY - 1 && this.#kept.size * count < MOST_KEPT_PIXELS)
                this.#kept.set(each.id, pixels.slice());
        });
        return pixels;
    }

    /**
     * It is shown opaque, unless its alpha is asked for. With an image from before, what has not changed is dimmed and hatched.
     * @param {number} id
     * @param {string} label
     * @param {{before?: number, showsAlpha?: boolean}} options
     */
    canvas(id, label, {before = 0, showsAlpha = false} = {}) {
        const image = this.images.get(id), earlier = this.images.get(before);
        if (!image || !(image.width * image.height > 0 && image.width * image.height <= 1 << 24))
            return null;
        const {width, height} = image, pixels = this.#pixelsOf(image),
            old = earlier?.width === width && earlier.height === height ? this.#pixelsOf(earlier) : null;
        const data = new ImageData(width, height), shown = new Uint32Array(data.data.buffer);
        for (let y = 0; y < height; y++) {
            for (let from = y * width, to = (height - 1 - y) * width, end = from + width; from < end; from++, to++) {
                const pixel = showsAlpha ? (pixels[from] >>> 24) * 0x010101 : pixels[from];
                shown[to] = 0xff000000 | (old &&
                    old[from] === pixels[from] ? (pixel >>> 2 & 0x3f3f3f) + ((from - y * width + y) & 8 ? 0x505050 : 0x686060) : pixel);
            }
        }
        const canvas = h("canvas", {width, height, role: "img", "aria-label": label, class: "gl-image"});
        canvas.getContext("2d")?.putImageData(data, 0, 0);
        canvas.addEventListener("pointermove", event => {
            const box = canvas.getBoundingClientRect(), x = Math.floor((event.clientX - box.left) / box.width * width);
            const y = height - 1 - Math.floor((event.clientY - box.top) / box.height * height), pixel = pixels[y * width + x] ?? 0;
            canvas.title = `${x}, ${y}: ${[0, 8, 16, 24].map(shift => pixel >>> shift & 255).join(" ")}`;
        });
        return canvas;
    }
}
