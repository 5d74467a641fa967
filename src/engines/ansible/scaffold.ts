import { writeYaml } from "../../wire/yaml-write.ts";
import type { Scaffold, ScaffoldOptions } from "../files/index.ts";

const TASKS = `# Each field of the spec is a variable, in snake case. What these tasks create belongs to the resource:
# it is deleted with it, and they run again when it changes.
- name: Keep the message in a ConfigMap
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
      data:
        message: "{{ message | string }}"
`;

/** A project with one role, which keeps a ConfigMap. */
export function scaffoldAnsible({ name, group, version, kind }: ScaffoldOptions): Scaffold {
  const role = kind.toLowerCase();
  const sample = {
    apiVersion: `${group}/${version}`,
    kind,
    metadata: { name: "basic" },
    spec: { message: "Hello" },
  };
  return {
    "watches.yaml": writeYaml([[{ group, version, kind, role }]]),
    "setpoint.yaml": `${writeYaml([{ name }])}# The kinds that the role may create. List those that it only looks at under "reads".\nowns: [ConfigMap]\n`,
    "requirements.yml":
      "# ansible-galaxy collection install -r requirements.yml\ncollections:\n  - name: kubernetes.core\n  - name: operator_sdk.util # For k8s_status\n",
    [`roles/${role}/defaults/main.yml`]: "message: No message yet\n",
    [`roles/${role}/tasks/main.yml`]: TASKS,
    "samples/basic.yaml": writeYaml([sample]),
  };
}
