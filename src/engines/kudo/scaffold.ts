import type { Scaffold, ScaffoldOptions } from "../files/index.ts";

const PARAMS = `apiVersion: kudo.dev/v1beta1
parameters:
  - name: REPLICAS
    description: How many servers to run
    type: integer
    default: 1
  - name: MESSAGE
    description: What they serve
    default: Hello
`;

const APP = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Name | quote }}
data:
  index.html: {{ .Params.MESSAGE | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Name | quote }}
spec:
  replicas: {{ .Params.REPLICAS }}
  selector:
    matchLabels:
      app: {{ .Name | quote }}
  template:
    metadata:
      labels:
        app: {{ .Name | quote }}
    spec:
      containers:
        - name: web
          image: nginx:{{ .AppVersion }}
          volumeMounts:
            - { name: pages, mountPath: /usr/share/nginx/html }
      volumes:
        - name: pages
          configMap:
            name: {{ .Name | quote }}
`;

function operatorFile(name: string): string {
  return `apiVersion: kudo.dev/v1beta1
name: ${JSON.stringify(name)}
# A new version runs the first of the plans upgrade, update and deploy on each instance.
operatorVersion: 0.1.0
appVersion: "1.29"
tasks:
  - name: app
    kind: Apply
    spec:
      resources: [app.yaml]
plans:
  deploy:
    strategy: serial
    phases:
      - name: main
        strategy: serial
        steps:
          - name: app
            tasks: [app]
`;
}

export function scaffoldKudo({ name, group, version, kind }: ScaffoldOptions): Scaffold {
  // A name such as "no" or "123" is not text until it is quoted.
  const [quotedName, quotedKind] = [name, kind].map((text) => JSON.stringify(text));
  return {
    "operator.yaml": operatorFile(kind.toLowerCase()),
    "params.yaml": PARAMS,
    "templates/app.yaml": APP,
    "setpoint.yaml": `name: ${quotedName}\nkudo:\n  group: ${group}\n  version: ${version}\n  kind: ${quotedKind}\n`,
    "samples/basic.yaml": `apiVersion: ${group}/${version}
kind: ${quotedKind}
metadata:
  name: basic
spec:
  parameters:
    MESSAGE: Hello from a plan
`,
  };
}
