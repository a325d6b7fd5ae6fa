// Reads the data that document.c and columns.c have packed into a page.
/** @import {Model} from "./types.js" */

const COLUMN_BYTES = 2, FRESH_START = 1;

/** @param {string} digits */
function bytesOfBase64(digits) {
    if ("fromBase64" in Uint8Array && typeof Uint8Array.fromBase64 === "function")
        return /** @type {Uint8Array<ArrayBuffer>} */ (Uint8Array.fromBase64(digits));
    const text = atob(digits), bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++)
        bytes[at] = text.charCodeAt(at);
    return bytes;
}

/**
 * @param {Document} page
 * @param {string} id
 */
async function inflate(page, id) {
    const packed = bytesOfBase64(page.getElementById(id)?.textContent ?? "");
    const {readable, writable} = new DecompressionStream("deflate");
    const writer = writable.getWriter();
    const [bytes] = await Promise.all([new Response(readable).arrayBuffer(), writer.write(packed), writer.close()]);
    return new Uint8Array(bytes);
}

export class Columns {
    /** @type {Map<string, Uint32Array>} */
    #ids = new Map();
    /** @type {Map<string, Float64Array>} */
    #amounts = new Map();
    /** @type {Map<string, Uint8Array>} */
    #bytes = new Map();
    #at = 0;

    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        while (this.#at < bytes.length) {
            const end = bytes.indexOf(0, this.#at);
            const name = new TextDecoder().decode(bytes.subarray(this.#at, end));
            this.#at = end + 2;
            const count = this.#next(bytes);
            if (bytes[end + 1] === COLUMN_BYTES)
                this.#bytes.set(name, bytes.subarray(this.#at, this.#at += count));
            else if (bytes[end + 1])
                this.#amounts.set(name, this.#readAmounts(bytes, count));
            else
                this.#ids.set(name, this.#readIds(bytes, count));
        }
    }

    /** @param {Uint8Array} bytes */
    #next(bytes) {
        let byte = bytes[this.#at++], value = byte & 127;
        for (let scale = 128; byte > 127; scale *= 128) {
            byte = bytes[this.#at++];
            value += (byte & 127) * scale;
        }
        return value;
    }

    /**
     * @param {Uint8Array} bytes
     * @param {number} count
     */
    #readIds(bytes, count) {
        const ids = new Uint32Array(count);
        for (let i = 0; i < count; i++)
            ids[i] = this.#next(bytes);
        return ids;
    }

    /**
     * @param {Uint8Array} bytes
     * @param {number} count
     */
    #readAmounts(bytes, count) {
        const amounts = new Float64Array(count);
        for (let i = 0, last = 0; i < count; i++) {
            const step = this.#next(bytes), size = Math.floor(step / 2);
            amounts[i] = last = step === FRESH_START ? this.#next(bytes) : last + (step > 2 * size ? -size : size);
        }
        return amounts;
    }

    /** @param {string} name */
    ids(name) {
        return this.#ids.get(name) ?? new Uint32Array();
    }

    /** @param {string} name */
    bytes(name) {
        return this.#bytes.get(name) ?? new Uint8Array();
    }

    /**
     * A column can be taken once.
     * @param {string} name
     * @param {number} perSecond
     */
    seconds(name, perSecond = 1e9) {
        const values = this.#amounts.get(name) ?? new Float64Array();
        this.#amounts.delete(name);
        for (let i = 0; i < values.length; i++)
            values[i] /= perSecond;
        return values;
    }
}

/** @param {Document} page */
export async function unpack(page) {
    const [model, columns] = await Promise.all([inflate(page, "model"), inflate(page, "columns")]);
    return {model: /** @type {Model} */ (JSON.parse(new TextDecoder().decode(model))), columns: new Columns(columns)};
}
