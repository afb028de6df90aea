// A server as people write them with the official TypeScript SDK and zod.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "zod", version: "1.0.0" });
const Topic = z.object({
  title: z.string().min(1),
  get below() {
    return z.array(Topic).optional();
  },
});

server.registerTool(
  "invite",
  {
    description: "Invite someone.",
    inputSchema: {
      email: z.email(),
      // Its pattern looks ahead.
      host: z.hostname().optional(),
      seats: z.number().int().positive().max(10),
      note: z.string().nullable().optional(),
      at: z.tuple([z.number(), z.number()]).optional(),
      quotas: z.partialRecord(z.enum(["disk", "mail"]), z.number()).optional(),
      pay: z
        .discriminatedUnion("by", [
          z.object({ by: z.literal("card"), last4: z.string().regex(/^\d{4}$/) }),
          z.object({ by: z.literal("invoice") }),
        ])
        .optional(),
      agenda: Topic.optional(),
    },
    outputSchema: { invited: z.string(), seats: z.number() },
  },
  ({ email, seats }) => {
    const result = { invited: email, seats };
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  },
);

await server.connect(new StdioServerTransport());
