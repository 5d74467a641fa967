import { controller, field, operator, resource, z } from "setpoint";

const Project = field.rule(
  z.object({
    name: z.string().min(1).max(253),
    description: z.string().optional(),
    status: z.enum(["active", "completed", "pending"]).default("pending"),
    startDate: z.iso.date().optional(),
    endDate: z.iso.date().optional(),
  }),
  {
    rule: "!has(self.startDate) || !has(self.endDate) || self.startDate <= self.endDate",
    message: "must not be before startDate",
    fieldPath: ".endDate",
  },
);

export const ProjectList = resource({
  group: "example.com",
  version: "v1",
  kind: "ProjectList",
  shortNames: ["pl"],
  spec: z.object({ projects: field.listMap(Project, ["name"]).default([]) }),
  status: z.object({ total: z.int(), active: z.int(), completed: z.int(), pending: z.int() }),
  columns: [
    { name: "Total", jsonPath: ".status.total" },
    { name: "Active", jsonPath: ".status.active" },
    { name: "Completed", jsonPath: ".status.completed" },
    { name: "Pending", jsonPath: ".status.pending" },
  ],
});

const projectLists = controller(ProjectList, {
  reconcile({ spec: { projects } }, ctx) {
    const counts = { total: projects.length, active: 0, completed: 0, pending: 0 };
    for (const { status } of projects) counts[status]++;
    ctx.status(counts);
  },
});

export default operator({ name: "projects-operator", controllers: [projectLists] });
