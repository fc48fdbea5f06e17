"""Invented keys in the formats that vendors document, and the code that they are put in. No key is a real one."""

from __future__ import annotations

import base64
import json
import random
import re
import string
import zlib

_B62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_ALPHABETS = {
    "a": _B62,
    "u": _B62 + "-_",
    "b": _B62 + "+/",
    "h": "0123456789abcdef",
    "d": string.digits,
    "C": string.ascii_uppercase + "234567",
    "l": string.ascii_lowercase + string.digits,
    "L": string.ascii_letters,
}
_UUID = "<h8>-<h4>-4<h3>-a<h3>-<h12>"
# The usual variable, and the format: <a36> stands for 36 characters of the alphabet "a", and <crc> for a checksum.
FORMATS = {
    "ANTHROPIC_API_KEY": "sk-ant-api03-<u93>AA",
    "ANTHROPIC_ADMIN_KEY": "sk-ant-admin01-<u93>AA",
    "OPENAI_API_KEY": "sk-proj-<u74>T3BlbkFJ<u74>",
    "OPENAI_LEGACY_KEY": "sk-<a20>T3BlbkFJ<a20>",
    "OPENROUTER_API_KEY": "sk-or-v1-<h64>",
    "DEEPSEEK_API_KEY": "sk-<h32>",
    "GROQ_API_KEY": "gsk_<a52>",
    "XAI_API_KEY": "xai-<a80>",
    "PERPLEXITY_API_KEY": "pplx-<a48>",
    "REPLICATE_API_TOKEN": "r8_<a37>",
    "HF_TOKEN": "hf_<L34>",
    "NVIDIA_API_KEY": "nvapi-<u64>",
    "CEREBRAS_API_KEY": "csk-<l48>",
    "TOGETHER_API_KEY": "tgp_v1_<u43>",
    "LANGSMITH_API_KEY": "lsv2_pt_<h32>_<h10>",
    "PINECONE_API_KEY": "pcsk_<a6>_<a63>",
    "ELEVENLABS_API_KEY": "sk_<h48>",
    "FIRECRAWL_API_KEY": "fc-<h32>",
    "RUNPOD_API_KEY": "rpa_<C40><a6>",
    "WANDB_API_KEY": "wandb_v1_<a27>_<a49>",
    "GITHUB_TOKEN": "ghp_<a30><crc>",
    "GITHUB_OAUTH_TOKEN": "gho_<a30><crc>",
    "GITHUB_FINE_TOKEN": "github_pat_11<a20>_<a59>",
    "GITLAB_TOKEN": "glpat-<u20>",
    "GITLAB_AGENT_TOKEN": "glagent-<u50>",
    "NPM_TOKEN": "npm_<a30><crc>",
    "PYPI_TOKEN": "pypi-AgEIcHlwaS5vcmc<u150>",
    "RUBYGEMS_API_KEY": "rubygems_<h48>",
    "DOCKER_TOKEN": "dckr_pat_<u27>",
    "GOOGLE_API_KEY": "AIzaSy<u33>",
    "GOOGLE_CLIENT_SECRET": "GOCSPX-<u28>",
    "AZURE_CLIENT_SECRET": "<a3>8Q~<a34>",
    "DIGITALOCEAN_TOKEN": "dop_v1_<h64>",
    "CLOUDFLARE_API_TOKEN": "cfut_<a40><h8>",
    "VERCEL_TOKEN": "vcp_<a56>",
    "NETLIFY_AUTH_TOKEN": "nfp_<a36>",
    "HEROKU_API_KEY": "HRKU-AA<u58>",
    "RENDER_API_KEY": "rnd_<a28>",
    "SUPABASE_ACCESS_TOKEN": "sbp_<h40>",
    "PLANETSCALE_TOKEN": "pscale_tkn_<u43>",
    "DATABRICKS_TOKEN": "dapi<h32>",
    "PULUMI_ACCESS_TOKEN": "pul-<h40>",
    "TERRAFORM_TOKEN": "<a14>.atlasv1.<a67>",
    "VAULT_TOKEN": "hvs.<u95>",
    "DOPPLER_TOKEN": "dp.pt.<a43>",
    "SLACK_BOT_TOKEN": "xoxb-<d12>-<d13>-<a24>",
    "TELEGRAM_BOT_TOKEN": "<d10>:AA<u33>",
    "STRIPE_SECRET_KEY": "sk_live_<a99>",
    "SHOPIFY_ACCESS_TOKEN": "shpat_<h32>",
    "SENDGRID_API_KEY": "SG.<u22>.<u43>",
    "MAILGUN_API_KEY": "key-<h32>",
    "MAILCHIMP_API_KEY": "<h32>-us14",
    "RESEND_API_KEY": "re_<a8>_<a24>",
    "LINEAR_API_KEY": "lin_api_<a40>",
    "NOTION_TOKEN": "ntn_<d11><a35>",
    "FIGMA_TOKEN": "figd_<u40>",
    "ATLASSIAN_API_TOKEN": "ATATT3xFfGF0<u171>=<C8>",
    "POSTMAN_API_KEY": "PMAK-<h24>-<h34>",
    "SENTRY_AUTH_TOKEN": "sntryu_<h64>",
    "GRAFANA_TOKEN": "glsa_<a32>_<h8>",
    "NEW_RELIC_API_KEY": "NRAK-<C27>",
    "SONAR_TOKEN": "squ_<h40>",
    "BUILDKITE_API_TOKEN": "bkua_<h40>",
    "CIRCLECI_TOKEN": "CCIPAT_<a22>_<h40>",
    "POSTHOG_API_KEY": "phx_<a47>",
    "HUBSPOT_ACCESS_TOKEN": "pat-na1-" + _UUID,
    # These have no mark of their own, so only their name gives them away.
    "AWS_SECRET_ACCESS_KEY": "<b40>",
    "DATADOG_API_KEY": "<h32>",
    "MISTRAL_API_KEY": "<a32>",
    "COHERE_API_KEY": "<a40>",
    "TWILIO_AUTH_TOKEN": "<h32>",
    "POSTMARK_SERVER_TOKEN": _UUID,
}
# NAME is the variable as it is, `name` in lower case, and `camel` in camel case. § is the key.
CONTEXTS = {
    "dotenv": "NAME=§",
    "shell export": 'export NAME="§"',
    "shell default": "export NAME=${NAME:-§}",
    "fish": "set -gx NAME §",
    "PowerShell": "$env:NAME = '§'",
    "Dockerfile": "ENV NAME §",
    "Makefile": "NAME ?= §",
    "suffixed name": "NAME_STAGING_EU=§",
    "Python, typed": 'name: str = "§"',
    "Python, subscript": 'os.environ["NAME"] = "§"',
    "Python, default": 'os.getenv("NAME", "§")',
    "TypeScript, typed": 'const camel: string = "§";',
    "JavaScript, fallback": "const value = process.env.NAME || '§';",
    "Go": 'var camel string = "§"',
    "Rust": 'const NAME: &str = "§";',
    "Java": 'properties.put("name", "§");',
    "C": '#define NAME "§"',
    "PHP": "$config = ['name' => '§'];",
    "JSON": '{"name": "§"}',
    "escaped JSON": r'curl -d "{\"name\": \"§\"}"',
    "YAML": "service:\n  name: §",
    "Kubernetes": "- name: NAME\n  value: §",
    "TOML, aligned": 'name              = "§"',
    "XML": '<add key="camel" value="§" />',
    "Terraform": 'variable "name" {\n  default = "§"\n}',
    "HTTP header": 'curl -H "Authorization: Bearer §" https://api.test/v1',
    "URL": "https://api.test/v1?name=§&page=2",
    "login flag": "docker login -u deploy -p § registry.test",
    "markdown table": "| NAME | `§` |",
    "prose, no name": "I tried again with § and it worked.",
    "base64, no name": "data: §",
    "JSON log line, no name": "§",
}


def invent(form: str, generator: random.Random) -> str:
    key = re.sub(r"<(\w)(\d+)>", lambda part: "".join(generator.choices(_ALPHABETS[part[1]], k=int(part[2]))), form)
    checksum = zlib.crc32(key.removesuffix("<crc>")[4:].encode())
    return key.replace("<crc>", "".join(_B62[checksum // 62**place % 62] for place in range(5, -1, -1)))


def written(context: str, variable: str, key: str) -> tuple[str, str]:
    """The text that holds the key in one of the `CONTEXTS`, and the key as that text spells it."""
    first, *others = variable.lower().split("_")
    names = {"NAME": variable, "name": variable.lower(), "camel": first + "".join(map(str.title, others))}
    text = re.sub(r"NAME|(?<!- )name|camel", lambda word: names[word[0]], CONTEXTS[context])
    if context.startswith("base64"):
        key = base64.b64encode(key.encode()).decode()
    if context.startswith("JSON log"):
        text = json.dumps({"output": "connecting with\n§\ndone"}, ensure_ascii=False)
    return text.replace("§", key) + "\n", key
