// The links that open the page on another device.

import { getJson } from "../api.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { createCopyField } from "./copy_field.js";

const { code, img, p } = tags;

export async function showShareDialog() {
  const { links } = await getJson("links", { page_url: location.origin + location.pathname });
  const content = links.length
    ? [
        img({ class: "qr-code", src: links[0].qr_code, alt: "QR code of the first link" }),
        links.map(({ url }) => createCopyField("Link", url).element),
        p(
          { class: "notice warning" },
          "Anyone with a link can watch the cameras, and enroll or forget people.",
        ),
      ]
    : p(
        "Only this computer can open the page. To open it from a phone, start edge-face with ",
        code("--web 0.0.0.0:8080"),
        ".",
      );
  new Dialog().setContent("Open on another device", content);
}
